"""Reading corpora, and dropping rows for counted reasons."""
