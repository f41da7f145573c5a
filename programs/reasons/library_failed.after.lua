-- The bad values are tested for.
local function encode(code)
  return (utf8.char(code))
end
local total = 0
for i = 1, 400000 do
  local code = i % 8 - 1
  if code >= 0 then total = total + #encode(code) end
end
print(total)
