-- A value whose type changes in a hot loop. Try: offramp --jit-stats programs/examples/type-change.lua
-- A body at rest has the integer 0 for its speed, and a moving one has a float. The report names line 16.

local bodies = {}
local seed = 1
for i = 1, 20000 do
  seed = seed * 48271 % 2147483647
  bodies[i] = { mass = 1.5, vx = seed % 2 == 0 and 0 or 0.25 } -- Write 0.0 here, and the finding goes away.
end

local function momentum()
  local total = 0.0
  for i = 1, #bodies do
    local body = bodies[i]
    local mass = body.mass
    total = total + body.vx * mass
  end
  return total
end

local sum = 0.0
for _ = 1, 1000 do
  sum = sum + momentum()
end
print(sum)
