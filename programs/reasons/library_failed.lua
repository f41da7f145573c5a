-- A library function is left to reject the bad values.
local function encode(code)
  return (utf8.char(code))
end
local total = 0
for i = 1, 400000 do
  local ok, text = pcall(encode, i % 8 - 1)
  if ok then total = total + #text end
end
print(total)
