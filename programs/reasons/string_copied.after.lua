-- The pieces are joined once.
local pieces = {}
for i = 30000, 1, -1 do
  local count = #pieces
  pieces[count + 1], pieces[count + 2], pieces[count + 3] = "line ", i, "\n"
end
local text = table.concat(pieces)
print(#text, text:sub(1, 10))
