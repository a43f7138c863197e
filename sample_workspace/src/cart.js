const FREE_SHIPPING_CENTS = 9900;
const SHIPPING_CENTS = 800;

export function computeTotalCents(items) {
  const subtotal = items.reduce((sum, item) => sum + item.priceCents * item.quantity, 0);
  return subtotal === 0 || subtotal >= FREE_SHIPPING_CENTS ? subtotal : subtotal + SHIPPING_CENTS;
}
