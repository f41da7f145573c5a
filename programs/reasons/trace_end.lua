-- The trace of an outer loop ends where the inner loop starts.
local total = 0
for i = 1, 1000 do
  for j = 1, i % 20 do total = total + j end
end
print(total)
