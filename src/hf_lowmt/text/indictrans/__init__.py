"""The text processing that IndicTrans2 was trained with."""
