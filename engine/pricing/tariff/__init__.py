"""From a GLM to a tariff: choosing and checking its terms, and its rating tables."""
