"""The search for an automatic tariff. `search.search` is the way in."""
