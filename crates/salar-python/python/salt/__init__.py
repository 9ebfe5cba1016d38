"""What custom code imports most from Salt, written anew for salar."""
