-- An array is filled one item at a time.
local squares = {}
for i = 1, 1000 do
  squares[i] = i * i
end
print(#squares)
