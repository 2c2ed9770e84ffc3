"""With ATOMIC_REQUESTS each view is one transaction, which the executor joins."""

import json

from django.http import Http404, HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST

import stateward

from .lifecycle import orders
from .models import Item, Order


@require_http_methods(["PUT"])
def place(request: HttpRequest, id: str) -> JsonResponse:
    """The client chooses the id, so a resend finds the order that the first copy made."""
    item = get_object_or_404(Item, id=json.loads(request.body)["item"])
    _, is_new = Order.objects.get_or_create(id=id, defaults={"item": item})
    return JsonResponse({"status": (orders.create(id) if is_new else orders.get(id)).state})


@require_POST
def paid(request: HttpRequest) -> JsonResponse:
    """A real one checks the provider's signature first."""
    event = json.loads(request.body)
    try:
        result = orders.send(event["order"], "paid", by="provider", key=event["event_id"])
    except stateward.UnknownInstanceError:
        raise Http404("there is no such order") from None
    return JsonResponse({"status": result.state}, status=result.http_status)


urlpatterns = [path("orders/<id>", place), path("webhooks/paid", paid)]
