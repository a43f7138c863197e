import assert from "node:assert/strict";
import test from "node:test";

import { computeTotalCents } from "./cart.js";

test("shipping is free from 99 yuan", () => {
  assert.equal(computeTotalCents([{ priceCents: 3300, quantity: 3 }]), 9900);
  assert.equal(computeTotalCents([{ priceCents: 3300, quantity: 1 }]), 4100);
});
