-- Writes a data file of about `size` megabytes, one table constructor, and loads it.
return function(size)
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  file:write("return {\n")
  for i = 1, 9600 * size do
    file:write("  {id = ", i, ', name = "customer number ', i, '", balance = ', i % 9973, ".25, ")
    file:write('active = true, tags = {"new", "web"}},\n')
  end
  file:write("}\n")
  assert(file:close())
  local chunk, message = loadfile(name)
  assert(os.remove(name))
  local records, total = assert(chunk, message)(), 0
  for _, record in ipairs(records) do total = total + record.id + record.balance + #record.name + #record.tags end
  print(string.format("%.2f", total))
end
