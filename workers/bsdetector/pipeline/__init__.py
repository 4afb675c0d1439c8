"""Stages: async functions from an event to events, which know no broker."""
