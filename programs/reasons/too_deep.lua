-- Calls go through many layers.
-- options: --jit-param inline_depth=3
-- after: --jit-param inline_depth=10
local function a(x) return x + 1 end
local function b(x) return a(x) + 1 end
local function c(x) return b(x) + 1 end
local function d(x) return c(x) + 1 end
local total = 0
for i = 1, 1000 do
  total = total + d(i)
end
print(total)
