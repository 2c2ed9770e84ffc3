"""The database is the one that PostgreSQL's own variables name: PGHOST, PGUSER and PGDATABASE."""

import os

INSTALLED_APPS = ["django_shop"]
ROOT_URLCONF = "django_shop.views"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
SECRET_KEY = "this example signs nothing"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "shop"),
        "ATOMIC_REQUESTS": True,
    }
}
