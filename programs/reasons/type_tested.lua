-- The script asks what each value is.
local values = { 1, "two", 3.0 }
local function get(i) return values[i % 3 + 1] end
local total = 0
for i = 1, 1000 do
  if type(get(i)) == "string" then total = total + 1 end
end
print(total)
