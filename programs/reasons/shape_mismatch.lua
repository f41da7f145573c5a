-- Two constructors make the same fields in different orders.
math.randomseed(1)
local points = {}
for i = 1, 200000 do
  points[i] = math.random(2) == 1 and { x = i, y = 1 } or { y = 2, x = i }
end
local total = 0
for _ = 1, 40 do
  for i = 1, #points do
    total = total + points[i].x
  end
end
print(total)
