from django.db import models


class Item(models.Model):
    id = models.TextField(primary_key=True)
    stock = models.IntegerField()

    class Meta:
        db_table = "items"


class Order(models.Model):
    id = models.TextField(primary_key=True)
    item = models.ForeignKey(Item, models.PROTECT)
    status = models.TextField(default="")

    class Meta:
        db_table = "orders"
