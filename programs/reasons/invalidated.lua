-- A hot loop changes a global that it reads.
step = 1
local total = 0
for i = 1, 1000 do
  total = total + step
  rawset(_G, "step", 1 + i // 900)
end
print(total)
