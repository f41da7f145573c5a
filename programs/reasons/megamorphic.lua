-- One call goes to a dozen functions in turn.
local handlers = {}
for i = 1, 12 do handlers[i] = load("return function(x) return x + " .. i .. " end")() end
local total = 0
for i = 1, 100000 do
  for j = 1, #handlers do total = total + handlers[j](i) end
end
print(total)
