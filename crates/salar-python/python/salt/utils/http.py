from _salar.dunders import in_salar

query = in_salar("function", "http.query", built_in=True)
