-- It asks once.
local upvalues = debug.getinfo(1, "u").nups
local total = 0
for i = 1, 200000 do
  total = total + i * upvalues
end
print(total)
