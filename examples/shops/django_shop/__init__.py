"""A shop on Django, whose `orders` table an executor keeps. See ../README.md."""
