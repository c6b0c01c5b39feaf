// Prints "x0 y0 x1 y1 confidence name" for each object that a detector or a matcher finds.
//
//     mcs -out:detect.exe examples/csharp/*.cs && mono detect.exe MODEL IMAGE.ppm

using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.RegularExpressions;
using Dotboost;

static class Detect
{
    static int Main(string[] arguments)
    {
        if (arguments.Length != 2)
        {
            Console.Error.WriteLine("usage: detect MODEL IMAGE.ppm");
            return 2;
        }
        try
        {
            Console.OutputEncoding = new UTF8Encoding(false);
            byte[] pixels = ReadPpm(arguments[1], out int width, out int height);
            using (Model model = Model.Load(arguments[0]))
            {
                foreach (Found one in model.Find(pixels, width, height, 3 * width, PixelFormat.Rgb))
                    Console.WriteLine(FormattableString.Invariant(
                        $"{one.X0:F2} {one.Y0:F2} {one.X1:F2} {one.Y1:F2} {one.Confidence:F4} {model.NameOf(one)}"));
            }
            return 0;
        }
        catch (Exception error) when (error is ExternalException || error is IOException || error is ArgumentException)
        {
            Console.Error.WriteLine(error.Message);
            return 1;
        }
    }

    // The pixels of a binary PPM file of 8 bits.
    static byte[] ReadPpm(string path, out int width, out int height)
    {
        byte[] bytes = File.ReadAllBytes(path);
        const string gap = @"(?:\s|#.*\n)+";
        Match header = Regex.Match(
            Encoding.ASCII.GetString(bytes), $@"\AP6{gap}(\d{{1,5}}){gap}(\d{{1,5}}){gap}255\s");
        if (!header.Success) throw new IOException($"cannot read {path} as a binary PPM file of 8 bits");
        width = int.Parse(header.Groups[1].Value);
        height = int.Parse(header.Groups[2].Value);
        var pixels = new byte[bytes.Length - header.Length];
        Array.Copy(bytes, header.Length, pixels, 0, pixels.Length);
        return pixels;
    }
}
