-- string.pack and string.unpack: many records, read back from one string that grows.
return function(size)
  local layout, total = "<i4 I2 d s1 >i8 z", 0
  for _ = 1, 40 do
    local records = {}
    for i = 1, 2000 * size do records[i] = layout:pack(-i, i % 65536, i / 4, "name", i << 20, "end") end
    local data, at = table.concat(records), 1
    while at <= #data do
      local id, port, weight, name, wide, tail, after = layout:unpack(data, at)
      total, at = total + id + port + weight + #name + (wide >> 20) + #tail, after
    end
    total = total + #string.unpack("s4", string.pack("s4", data)) + string.packsize("!8 b d i2")
  end
  print(string.format("%.2f", total))
end
