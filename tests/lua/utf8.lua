-- The utf8 library, strict and lax.
local text = "aé語😀"
print(#text, utf8.len(text), utf8.len(text:rep(9) .. ("plain "):rep(9)), utf8.len(text, 4, -5), utf8.len(""))
print(utf8.codepoint(text, 1, -1))
print(utf8.char(utf8.codepoint(text, 1, -1)) == text, utf8.char(), #utf8.char(0x7fffffff))
print(utf8.offset(text, 3), utf8.offset(text, -1), utf8.offset(text, 0, 5), utf8.offset(text, 5), utf8.offset(text, 6))
for at, code in utf8.codes(text) do print(at, code, text:match(utf8.charpattern, at)) end

for _, odd in ipairs{"ab\xff", "\xc0\x80", "\xe8\xaa", "\u{d800}", "\u{110000}"} do
  print(utf8.len(odd, 1, -1, true), utf8.len(odd))
end
print(pcall(utf8.codepoint, "\u{d800}"))
print(pcall(utf8.codepoint, text, 1, 11))
print(pcall(utf8.offset, text, 1, 3))
print(pcall(utf8.char, -1))
print(pcall(utf8.codes(""), "a\x80", 0))

local long = ("aé☃𝄞"):rep(40)
for _, count in ipairs { 16, 17, 18, 100, 160, 161, 162 } do print(utf8.offset(long, count), utf8.offset(long, count, 4)) end
