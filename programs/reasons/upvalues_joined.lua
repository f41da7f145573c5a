-- Two closures come to share a variable, after a third has become hot.
local factor, left, right = 1, 0, 0
factor = factor + 1
local function get_left() return left end
local function get_right() return right end
local function run()
  local total = 0
  for i = 1, 1000 do total = total + i * factor end
  return total
end
print(run())
debug.upvaluejoin(get_left, 1, get_right, 1)
print(run())
