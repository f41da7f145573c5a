-- The lines are joined once.
local lines = {}
for i = 1, 30000 do
  lines[30001 - i] = "line " .. i .. "\n"
end
local text = table.concat(lines)
print(#text, text:sub(1, 10))
