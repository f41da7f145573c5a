-- Every price is a float.
math.randomseed(1)
local prices = {}
for i = 1, 200000 do
  prices[i] = math.random(2) == 1 and 2.0 or 2.5
end
local total = 0.0
for _ = 1, 40 do
  for i = 1, #prices do
    total = total + prices[i] * 1.25
  end
end
print(total)
