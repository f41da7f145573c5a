-- Writes a temporary file, then reads it by line, by number, by block and whole.
return function(size)
  local name, total = os.tmpname(), 0
  local file = assert(io.open(name, "w"))
  for i = 1, 40000 * size do file:write(i, " ", "12.5 7", "\n") end
  assert(file:close())
  for line in io.lines(name) do total = total + #line end
  file = assert(io.open(name))
  for number in file:lines("n") do total = total + number end
  file:seek("set")
  for block in file:lines(16) do total = total + #block end
  for _ = 1, 10 do
    file:seek("set")
    total = total + #file:read("a")
  end
  file:close()
  assert(os.remove(name))
  print(string.format("%.1f", total))
end
