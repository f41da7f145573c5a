-- An inner loop asks the debug library where it is.
local total = 0
for i = 1, 200000 do
  total = total + i * debug.getinfo(1, "u").nups
end
print(total)
