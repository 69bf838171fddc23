"""Stands for your application."""
