"""The database is the one that libpq's PGHOST, PGUSER and PGDATABASE name. Use a scratch one."""

import os

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "payments_fuzz"),
    }
}
INSTALLED_APPS = ["payments", "shop"]
ROOT_URLCONF = "payments.urls"
ALLOWED_HOSTS = ["testserver"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
SECRET_KEY = "only for this example"

PAYMENT_MODEL = "shop.Payment"
PAYMENT_HOST = "localhost"
_STRIPE = {"api_key": "never used", "secure_endpoint": False}
PAYMENT_VARIANTS = {
    "stripe": ("payments.stripe.StripeProviderV3", _STRIPE),
    "repaired": ("shop.repaired.CarefulStripe", _STRIPE),
}
