"""Model packs on this host: their manifests, files and impostor curves."""
