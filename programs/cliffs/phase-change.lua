-- Cliff: one loop meets twelve kinds of input in turn, so what was recorded first is wrong for most of the run.
local function fee(order)
  local amount = order.amount
  if type(amount) == "string" then amount = tonumber(amount)
  elseif type(amount) == "table" then amount = amount.units * amount.price end
  if order.express then return amount * 3 end
  if order.coupon then return amount - order.coupon end
  return amount
end
local total = 0
for phase = 0, 11 do
  local orders = {}
  for i = 1, 500 do
    local amounts = {i, i + 0.5, tostring(i), {units = i, price = 2}}
    orders[i] = {amount = amounts[phase % 4 + 1], express = phase % 3 == 1 or nil, coupon = phase % 3 == 2 and 5 or nil}
  end
  for _ = 1, 150 + phase * 150 do
    for i = 1, #orders do total = total + fee(orders[i]) end
  end
end
print(string.format("%.1f", total))
