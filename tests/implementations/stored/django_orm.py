"""With Django's ORM. Its settings are global, so this needs a process of its own."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import django
from django.conf import settings
from django.db import connection, models, transaction
from psycopg.conninfo import conninfo_to_dict

from .rules import Booking, Service, decide


def prepare(url, driver):
    given = conninfo_to_dict(url)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": given.pop("dbname")}
    settings.configure(DATABASES={"default": database | {"OPTIONS": given}})
    django.setup()

    class Row(models.Model):
        id = models.TextField(primary_key=True)
        status = models.TextField()
        seats = models.IntegerField()
        expires = models.FloatField(null=True)

        class Meta:
            app_label = "bookings"

    class Answer(models.Model):
        id = models.TextField(primary_key=True)
        ok = models.BooleanField()

        class Meta:
            app_label = "bookings"

    with connection.schema_editor() as editor:
        editor.create_model(Row)
        editor.create_model(Answer)
    return SimpleNamespace(rows=Row.objects, answers=Answer.objects)


class RowLock(Service):
    def create(self):
        self.database.rows.create(id=self.id, **Booking()._asdict())

    def read(self):
        return Booking(*self.database.rows.values_list(*Booking._fields).get(id=self.id))

    def send(self, request):
        bug, rows, answers = self.bug, self.database.rows, self.database.answers
        key = request and request.key and f"{self.id} {request.key}"
        with nullcontext() if bug == "no_transaction" else transaction.atomic():
            if bug == "lock_never_evaluated":
                rows.select_for_update().filter(id=self.id)
            elif bug not in ("atomic_without_lock", "no_transaction"):
                rows.select_for_update().get(id=self.id)
            booking, earlier = self.read(), key and answers.filter(id=key).first()
            ok, new, actions = decide(booking, None if earlier else request)
            if key and not earlier:
                answers.create(id=key, ok=ok)
            if bug == "action_on_commit":
                transaction.on_commit(partial(self.done.extend, actions))
            else:
                self.done += actions
            rows.filter(id=self.id).update(**new._asdict())
        return earlier.ok if earlier else ok
