-- There are more hot loops than code memory has room for.
-- options: --jit-param code_kib=2
-- after: --jit-param code_kib=1024
local total = 0
for step = 1, 40 do
  total = total + load("local sum = 0 for i = 1, 1000 do sum = sum + i * " .. step .. " end return sum")()
end
print(total)
