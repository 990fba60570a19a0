"""Networks from 112x112 pixels to an embedding. All but `catalogue` need nothing but torch."""
