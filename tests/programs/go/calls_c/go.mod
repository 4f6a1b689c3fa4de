module shop

go 1.18

require example.com/library.v2 v0.1.0

replace example.com/library.v2 => ./library
