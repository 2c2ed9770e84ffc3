"""Starts Django and makes the tables, as `manage.py` or pytest-django does in a real project."""

import os

import django
from django.apps import apps
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)
Payment = apps.get_model("shop.Payment")
