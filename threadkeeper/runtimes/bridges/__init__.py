"""The bookmark stores of chat bridges."""
