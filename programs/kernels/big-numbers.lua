-- Kernel: arithmetic on arrays of seven-digit limbs, least significant first: Fibonacci, factorial and squaring.
local BASE, floor = 10000000, math.floor

local function add(a, b)
  local sum, carry = {}, 0
  for i = 1, math.max(#a, #b) do
    local limb = (a[i] or 0) + (b[i] or 0) + carry
    if limb >= BASE then sum[i], carry = limb - BASE, 1 else sum[i], carry = limb, 0 end
  end
  if carry > 0 then sum[#sum + 1] = carry end
  return sum
end

local function multiply(a, b)
  local product = {}
  for i = 1, #a + #b do product[i] = 0 end
  for i = 1, #a do
    local factor, carry = a[i], 0
    for j = 1, #b do
      local limb = product[i + j - 1] + factor * b[j] + carry
      carry = floor(limb / BASE)
      product[i + j - 1] = limb - carry * BASE
    end
    product[i + #b] = carry
  end
  if product[#product] == 0 then product[#product] = nil end
  return product
end

local function remainder(a, divisor)
  local rest = 0
  for i = #a, 1, -1 do rest = (rest * BASE + a[i]) % divisor end
  return rest
end

local function describe(name, a)
  print(string.format("%s: %d limbs, begins %d%07d, residue %d", name, #a, a[#a], a[#a - 1], remainder(a, 999983)))
end

local previous, current = {0}, {1}
for _ = 2, 30000 do previous, current = current, add(previous, current) end
describe("Fibonacci 30000", current)

local factorial = {1}
for n = 2, 6000 do factorial = multiply({n}, factorial) end
describe("6000!", factorial)
describe("6000! squared", multiply(factorial, factorial))
