"""CTranslate2, which is imported only when it is used."""
