-- A loop has many independent branches.
local total = 0
for i = 1, 200000 do
  if i & 1 == 0 then total = total + 1 end
  if i & 2 == 0 then total = total + 2 end
  if i & 4 == 0 then total = total + 3 end
  if i & 8 == 0 then total = total + 4 end
  if i & 16 == 0 then total = total + 5 end
  if i & 32 == 0 then total = total + 6 end
  if i & 64 == 0 then total = total + 7 end
  if i & 128 == 0 then total = total + 8 end
  if i & 256 == 0 then total = total + 9 end
end
print(total)
