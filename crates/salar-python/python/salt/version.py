from _salar.dunders import grains

__version__ = grains["saltversion"]
__version_info__ = tuple(grains["saltversioninfo"])
