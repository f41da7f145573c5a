-- Inlining is switched off.
-- options: --jit-param inlining=off
local function double(x) return x * 2 end
local total = 0
for i = 1, 1000 do
  total = total + double(i)
end
print(total)
