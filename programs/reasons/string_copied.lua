-- Each line is put in front of all the others.
local text = ""
for i = 1, 30000 do
  text = "line " .. i .. "\n" .. text
end
print(#text, text:sub(1, 10))
