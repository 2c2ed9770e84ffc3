"""The least that a Django project needs in order to use django-payments with Stripe."""
