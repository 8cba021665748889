"""Sending files and a card to the Hugging Face Hub, whatever they are of."""
