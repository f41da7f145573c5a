-- A shift count is sometimes negative, which shifts the other way.
math.randomseed(1)
local counts = {}
for i = 1, 200000 do counts[i] = math.random(-8, 8) end
local total = 0
for round = 1, 40 do
  for i = 1, #counts do
    total = total + (round << counts[i])
  end
end
print(total)
