"""The tables and charts of portfolio models."""
