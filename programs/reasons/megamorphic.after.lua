-- Each function has a loop of its own.
local loops = {}
for i = 1, 12 do
  loops[i] = load([[
    local function handle(x) return x + ]] .. i .. [[ end
    local total = 0
    for i = 1, 100000 do total = total + handle(i) end
    return total]])
end
local total = 0
for _, run in ipairs(loops) do total = total + run() end
print(total)
